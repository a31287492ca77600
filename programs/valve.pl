% A model says that closing a valve works 9 times in 10, or half of the time if it is rusty. But it is known
% for certain that the valve is shut after `close`. The three uses of that knowledge give three beliefs.
%
% Removing the other transitions leaves the rust as likely as it was.
% run: belief --history 'close:'
% expect: /belief/0/state = ["rusty", "shut"]
% expect: /belief/0/probability = 0.5
%
% Zeroing the other states takes the knowledge as evidence against rust: 0.25 / (0.25 + 0.45) = 0.357143.
% run: belief --history 'close:' --knowledge beliefs
% expect: /belief/0/probability = 0.357142857
%
% Annotating changes no probability. Without a drip, open and clean has 0.05 * 0.4 / (0.7 + 0.3 * 0.4) = 0.024390.
% run: belief --history 'close:' --knowledge annotate
% expect: /belief/0/probability = 0.024390244
% expect: /belief/0/contradicts = ["shut"]

state_fluent(shut). state_fluent(rusty).
action(close). action(wait).
observation(drip).

0.5::initially(rusty).
rusty(1) :- rusty(0).
shut(1) :- shut(0).
0.9::shut(1) :- close, not rusty(0).
0.5::shut(1) :- close, rusty(0).
0.6::drip :- not shut(1).

after(close, shut).
