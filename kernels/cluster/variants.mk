cluster/arrange.variants := single double
cluster/search.variants := single mixed double
cluster/forces.variants := $(addprefix lennard_jones+,single mixed double)
