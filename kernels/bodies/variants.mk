bodies/fields.variants := single double
bodies/positions.variants := single double
bodies/survey.variants := single double
