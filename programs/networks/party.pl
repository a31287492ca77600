% Read with lawn.bif. On a wet lawn the party moves, and nobody knows where to.
tent ; house :- value('Wet', 'TRUE').
query(tent).
