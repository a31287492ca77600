% A norm for orchard.rddl: rain washes a spray into the stream.
violation(runoff) :- spray(_), sky(wet, 0).
