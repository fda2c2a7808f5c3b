# Set SERVICE_API_URL (such as https://assay.example.com/api/v1) and SERVICE_API_KEY (masked) as CI/CD variables.
pentest:
  stage: .post
  image: node:26
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - curl -fsSL --max-redirs 0 --retry 3 -o assay.mjs "${SERVICE_API_URL%/}/ci/client.mjs"
    - node assay.mjs --junit test-results/assay.xml
  artifacts:
    when: always
    reports:
      junit: test-results/assay.xml
