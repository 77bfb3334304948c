control/baths.variants := single double
