// Makes written_by_root.root, a tree laid out as NanoAOD's, with: root -b -q written_by_root.C
void written_by_root() {
  TFile file("written_by_root.root?reproducible=events", "RECREATE");
  TTree tree("Events", "Events");
  UInt_t run, nMuon, nJet;
  Bool_t fired[40];
  Float_t muon_pt[3], jet_eta[3], jet_pt[3];
  tree.Branch("nMuon", &nMuon, "nMuon/i");
  tree.Branch("Muon_pt", muon_pt, "Muon_pt[nMuon]/F");
  for (int k = 0; k < 40; ++k) tree.Branch(Form("HLT_%d", k), fired + k, Form("HLT_%d/O", k));
  tree.Branch("nJet", &nJet, "nJet/i");
  tree.Branch("Jet_eta", jet_eta, "Jet_eta[nJet]/F");
  tree.Branch("Jet_pt", jet_pt, "Jet_pt[nJet]/F");
  tree.Branch("run", &run, "run/i");
  for (int entry = 0; entry < 10; ++entry) {
    run = 100 + entry, nJet = entry % 4, nMuon = entry % 2;
    for (int k = 0; k < 40; ++k) fired[k] = (entry + k) % 3 == 0;
    for (int k = 0; k < 3; ++k) jet_pt[k] = 10 * entry + k, jet_eta[k] = -k, muon_pt[k] = entry;
    tree.Fill();
  }
  tree.Write();
}
