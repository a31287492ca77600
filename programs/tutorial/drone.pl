% A drone delivers one parcel a step, over the town or around it.
state_fluent(worn).
action(over). action(around). action(service).
flies :- not service.

[0.1, 0.2]::worn(1) :- over.
[0.2, 0.3]::worn(1) :- around.
worn(1) :- worn(0), flies.

0.5::drifts :- worn(0), flies.
field ; roof :- drifts.
delivered :- flies, not roof.

utility(delivered, 10).
utility(around, -3).
utility(service, -8).
