# Run this after the job that deploys the commit. Replace OWNER/assay with the repository that holds your copy of Assay.
# The job that calls this workflow must grant the same permissions.
name: Pentest
on:
  workflow_call:
    secrets:
      ASSAY_API_KEY:
        required: true

jobs:
  pentest:
    runs-on: ubuntu-latest
    permissions:
      actions: read # the upload needs it in a private repository
      contents: read
      security-events: write
    steps:
      - uses: OWNER/assay@main
        with:
          api-url: ${{ vars.ASSAY_API_URL }}
          api-key: ${{ secrets.ASSAY_API_KEY }}
          sarif: assay.sarif
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('assay.sarif') != '' }}
        with:
          sarif_file: assay.sarif
