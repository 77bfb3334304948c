array/map.variants := u8 i32 i64 f32 f64
array/reduce.variants := u8 i32 i64 f32 f64
