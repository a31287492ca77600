% A tiger waits behind one of two doors, and freedom behind the other. Listening costs 1, and tells the
% tiger's side rightly 85 times in 100. After a door is opened, the tiger is placed anew.
%
% Two growls from the left give it 0.85^2 / (0.85^2 + 0.15^2) = 0.969799.
% run: belief --history 'listen:growl_left;listen:growl_left'
% expect: /belief/1/probability = 0.969798658
%
% The best policy listens until one side leads by two growls. With a lead of 0 or 1 its values satisfy
% v0 = -1 + 0.95 v1 and v1 = -1 + 0.95 (0.745 (6.677852 + 0.95 v0) + 0.255 v0), so v0 = 19.37137.
% run: solve --discount 0.95
% expect: /value = 19.37137 +- 1e-5
%
% In three steps: listen twice, then open if the growls agree, and else listen. -2 + 0.745 * 6.677852 - 0.255 = 2.72.
% run: solve --discount 1 --horizon 3
% expect: /value = 2.72

state_fluent(left).
action(listen). action(open_left). action(open_right).
observation(growl_left).

0.5::initially(left).
left(1) :- listen, left(0).
0.5::left(1) :- not listen.

0.85::growl_left :- listen, left(1).
0.15::growl_left :- listen, not left(1).

eaten :- open_left, left(0).
eaten :- open_right, not left(0).
escaped :- not listen, not eaten.

utility(listen, -1). utility(eaten, -100). utility(escaped, 10).
