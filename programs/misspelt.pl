% A predicate that no clause defines is an error, and the message suggests a near name.
% run: query
% expect: status 1
% expect: says did you mean `rain/0`?
0.3::rain.
wet :- rian.
query(wet).
