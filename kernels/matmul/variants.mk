matmul/products.variants := f32 double
