# The paper's detector: one calorimeter, with both kinds of energy on the HCAL's grid.
run_with_calorimeter Towers

module Calorimeter Towers {
  set ParticleInputArray ParticlePropagator/stableParticles
  set TrackInputArray TrackMerger/tracks
  set EtaPhiBins $::HCal::EtaPhiBins
  set SmearTowerCenter true

  set EnergyFraction {}
  foreach {code ecal} $::ECal::EnergyFraction {same hcal} $::HCal::EnergyFraction {
    add EnergyFraction $code "$ecal $hcal"
  }
  set ECalEnergyMin 0.5
  set HCalEnergyMin 1.0
  set ECalEnergySignificanceMin 1.0
  set HCalEnergySignificanceMin 1.0
  set ECalResolutionFormula {
    (abs(eta) <= 3) * sqrt((0.007 * energy)^2 + 0.07^2 * energy + 0.35^2) +
    (abs(eta) > 3) * (abs(eta) <= 5) * sqrt((0.107 * energy)^2 + 2.08^2 * energy)
  }
  set HCalResolutionFormula $::HCal::ResolutionFormula
}

set ElectronMomentumSmearing::ResolutionFormula $ChargedHadronMomentumSmearing::ResolutionFormula

# Whatever read from the stock calorimeters now reads from this one.
set ElectronFilter::InputArray Towers/eflowTracks
set TrackPileUpSubtractor::InputArray [lreplace $TrackPileUpSubtractor::InputArray 0 0 Towers/eflowTracks]
set neutral {Towers/eflowPhotons Towers/eflowNeutralHadrons}
set EFlowMergerAllTracks::InputArray "Towers/eflowTracks $neutral"
set EFlowMerger::InputArray "TrackPileUpSubtractor/eflowTracks $neutral"
set TreeWriter::Branch [lreplace $TreeWriter::Branch 3 3 Towers/towers]
lappend TreeWriter::Branch Towers/eflowTracks EFlowTrack Track Towers/eflowPhotons EFlowPhoton Tower
lappend TreeWriter::Branch Towers/eflowNeutralHadrons EFlowNeutralHadron Tower
