# Set SERVICE_API_URL (such as https://assay.example.com/api/v1) and SERVICE_API_KEY (secured) as repository variables.
# Put this step after the one that deploys. Bitbucket shows the results that it finds in test-results/.
pipelines:
  branches:
    main:
      - step:
          name: Pentest
          image: node:26
          script:
            - curl -fsSL --max-redirs 0 --retry 3 -o assay.mjs "${SERVICE_API_URL%/}/ci/client.mjs"
            - node assay.mjs --junit test-results/assay.xml
