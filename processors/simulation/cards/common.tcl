# Changes to the installed CMS pile-up card that the detectors paper and cms share.
source delphes_card_CMS_PileUp.tcl

# Keep particles that are born inside the calorimeter, in metres.
set ParticlePropagator::RadiusMax 2.9
set ParticlePropagator::HalfLengthMax 5.5

module TrackPileUpSubtractor TrackPileUpSubtractor {
  add InputArray TrackMerger/tracks tracks
}

set TreeWriter::Branch {
  Delphes/allParticles Particle GenParticle
  Calorimeter/towers Tower Tower
  TrackPileUpSubtractor/tracks Track Track
  ElectronIsolation/electrons Electron Electron
  MuonIsolation/muons Muon Muon
  MissingET/momentum MissingET MissingET
  Rho/rho Rho Rho
}

proc run_with_calorimeter {modules} {
  global ExecutionPath
  set ExecutionPath {PileUpMerger ParticlePropagator}
  foreach step {TrackingEfficiency MomentumSmearing} {
    foreach particle {ChargedHadron Electron Muon} { lappend ExecutionPath $particle$step }
  }
  lappend ExecutionPath TrackMerger
  foreach name $modules { lappend ExecutionPath $name }
  lappend ExecutionPath ElectronFilter TrackPileUpSubtractor EFlowMergerAllTracks EFlowMerger
  lappend ExecutionPath EFlowFilter Rho ElectronEfficiency ElectronIsolation
  lappend ExecutionPath MuonEfficiency MuonIsolation MissingET TreeWriter
}
