# The programs that test the Action. The Node version is the one that GitHub's runner has for `runs.using`.
channels:
  - conda-forge
dependencies:
  - nodejs=24
  - actionlint=1
