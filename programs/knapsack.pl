% Ordinary Prolog around the chances: a list, arithmetic, a computed label and findall.
% Each thing is packed with probability 1 / weight.
weight(skis, 6). weight(boots, 4). weight(helmet, 3).
P::packed(Thing) :- weight(Thing, W), P is 1 / W.

load(Total) :- findall(W, (packed(Thing), weight(Thing, W)), Weights), sum_list(Weights, Total).
heavy :- load(Total), Total > 8.

% The load is over 8 when the skis and something else are packed: 1/6 * (1 - 3/4 * 2/3) = 1/12.
% run: query --exact
% expect: /queries/0/lower_exact = "1/12"
query(heavy).
