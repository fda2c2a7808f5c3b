# The programs that Assay runs on. The launcher installs them into its cache folder; libraries come from npm.
channels:
  - conda-forge
dependencies:
  - nodejs=26
  - postgresql=17
  - temporalio-cli=1.7.0
  - sel(linux): bubblewrap
  - sel(linux): osv-scanner=2
