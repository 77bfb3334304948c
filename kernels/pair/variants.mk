pair/all_pairs.variants := $(foreach law,lennard_jones gravity,$(addprefix $(law)+,single mixed double))
