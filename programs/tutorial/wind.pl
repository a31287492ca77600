% A drone may be blown off course.
0.2::windy.
0.5::drifts :- windy.
0.05::drifts.
query(drifts).
