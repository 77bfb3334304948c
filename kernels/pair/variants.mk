pair/all_pairs.variants := $(addprefix lennard_jones+,single mixed double)
