% A fishery's stock is low or high, and only the catch tells which. Trawling can deplete it, and it recovers
% best in a season of rest. Trawling two seasons in a row is fined.
%
% The stock is high with probability 0.6, so a good catch gives it 0.54 / (0.54 + 0.08) = 0.870968,
% and it survives the trawl with probability 0.85.
% run: belief --history 'trawl:good_catch'
% expect: /belief/1/probability = 0.740322581
%
% In one season, trawling earns 12 * (0.6 * 0.9 + 0.4 * 0.2) - 3 = 4.44, and lines 4 * 0.62 = 2.48.
% run: solve --horizon 1
% expect: /value = 4.44

state_fluent(plenty).
action(trawl). action(line). action(rest).
observation(good_catch).

0.6::initially(plenty).
0.85::plenty(1) :- trawl, plenty(0).
plenty(1) :- not trawl, plenty(0).
0.1::plenty(1) :- line, not plenty(0).
0.5::plenty(1) :- rest, not plenty(0).

0.9::good_catch :- not rest, plenty(0).
0.2::good_catch :- not rest, not plenty(0).

full_net :- trawl, good_catch.
full_line :- line, good_catch.
utility(full_net, 12). utility(trawl, -3). utility(full_line, 4).

forbidden(overfishing, seq(trawl, trawl)).
sanction(overfishing, 4).
