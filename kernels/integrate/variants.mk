integrate/advance.variants := single double
