tree/walk.variants := single mixed
