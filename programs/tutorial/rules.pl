% A worn drone may never fly over the town, and two such flights in a row are fined.
violation(unsafe) :- over, worn(0).
forbidden(noise, seq(over, over)).
sanction(noise, 7).
