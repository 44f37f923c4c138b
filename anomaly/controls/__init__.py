"""Control samples: jets of known class that fit and calibrate a finder."""
