% Read beside courier.pl. A third hard norm, which cannot be kept together with the other two.
obliged(express, within(3, deliver)) :- at(depot, 0).
priority(jaywalking, 2).
priority(express, 1).
