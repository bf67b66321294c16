clouds:
  staging: &common
    auth_type: v3applicationcredential
    auth:
      auth_url: https://keystone.example.com:5000/v3
      application_credential_id: 4f1c
    interface: internal
    region_name: RegionOne
  prod:
    <<: *common
    region_name: RegionTwo
