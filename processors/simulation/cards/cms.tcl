# Today's stock detector, whose fine ECAL and whose HCAL give separate towers.
run_with_calorimeter {ECal HCal Calorimeter}
