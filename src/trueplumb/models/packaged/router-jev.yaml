# The embedded model, and Jev where it is under 70% sure
primary: embedded
fallback: typesafe:jev-latest
threshold: 0.7
