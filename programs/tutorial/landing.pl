% A drone that drifts comes down in the field or on the roof. Nobody knows the odds.
field ; roof :- drifts.
[0.6, 0.8]::found :- field.
lost :- drifts, not found.
query(lost).
