# Set SERVICE_API_URL (such as https://assay.example.com/api/v1) and ASSAY_API_KEY (secret) as pipeline variables.
# Put these steps after the one that deploys. For a repository outside Azure Repos, add --repository-id.
steps:
  - task: UseNode@1
    inputs:
      version: 26.x
  - bash: curl -fsSL --max-redirs 0 --retry 3 -o assay.mjs "${SERVICE_API_URL%/}/ci/client.mjs"
  - bash: node assay.mjs --junit test-results/assay.xml
    env:
      SERVICE_API_KEY: $(ASSAY_API_KEY)
  - task: PublishTestResults@2
    condition: succeededOrFailed()
    inputs:
      testResultsFiles: test-results/assay.xml
