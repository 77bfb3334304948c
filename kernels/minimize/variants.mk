minimize/descent.variants := single double
