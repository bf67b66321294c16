clouds:
  prod:
    auth:
      application_credential_secret: 1e3
