# No detector: the generated particles, for the pile-up library.
set ExecutionPath TreeWriter
module TreeWriter TreeWriter {
  set Branch {Delphes/stableParticles Particle GenParticle}
}
