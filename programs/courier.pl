% A delivery robot under norms that pull in different ways. From the kerb it reaches the door across a busy street,
% or over the neighbour's lawn. docs/norms.md walks through this program.

place(depot). place(kerb). place(door).
state_fluent(at(P), multivalued) :- place(P).
state_fluent(urgent).
state_fluent(delivered).
initially(at(depot)).
terminal_state :- delivered(0).

action(drive). action(look). action(cross). action(lawn). action(apologise). action(deliver).
:- drive, not at(depot, 0).
:- not drive, at(depot, 0).
:- cross, not at(kerb, 0).
:- lawn, not at(kerb, 0).
:- deliver, not at(door, 0).

[0.75, 0.9]::gap_in_traffic.
arrives(kerb) :- drive.
arrives(door) :- cross, gap_in_traffic.
arrives(door) :- lawn.
at(P, 1) :- arrives(P).
at(P, 1) :- at(P, 0), not arrives(_).
urgent(1) :- urgent(0).
delivered(1) :- deliver.

utility(deliver, 20).
utility(at(P, 0), -1).

% A hard norm over two steps: never cross without having looked in the step before.
forbidden(jaywalking, seq(neg(look), cross)).

% A soft norm with an exception.
violation(trespass) :- lawn, not urgent(0).
sanction(trespass, 3).

% A contrary-to-duty norm: who has trespassed must apologise in the next step.
obliged(apology, seq(any, apologise)) :- violation(trespass).

% A deadline, which starts as the robot leaves the depot.
obliged(deadline, within(4, deliver)) :- at(depot, 0).
sanction(deadline, 8).

% Over the lawn: drive, lawn, apologise, deliver, for 20 - 4 - 3 = 13.
% Across the street: drive, look, cross, and then at worst with probability 1/4 the robot is still at the kerb. It is
% then late (8), and needs 2 / 0.75 more steps to cross. So 20 - 4 - (8 + 8/3) / 4 = 40/3, which is better.
% run: solve --discount 1
% expect: /value = 13.333333 +- 1e-5

% An urgent parcel may take the lawn, with no fine and no apology: 20 - 3.
% run: solve --discount 1 --state at(depot),urgent --summary
% expect: /value = 17 +- 1e-5

% Three steps leave no time to look or to apologise. The apology ranks lowest, so it goes: 20 - 3 - 3.
% run: solve courier/express.pl --discount 1 --summary
% expect: /value = 14 +- 1e-5

% run: holds 'forbidden(seq(drive, cross))'
% expect: /holds = true

% run: holds 'permitted(seq(drive, seq(look, seq(cross, deliver))))'
% expect: /holds = true
% expect: /run/2/action = ["cross"]
