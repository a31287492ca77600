% A norm for corridor.pomdp: the robot may not charge three times in a row.
forbidden(hogging, seq(charge, seq(charge, charge))).
