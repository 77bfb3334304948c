domain/borders.variants := single double
