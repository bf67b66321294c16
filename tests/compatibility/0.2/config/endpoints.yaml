clouds:
  prod:
    auth_type: v3token
    auth:
      auth_url: https://keystone.example.com:5000/v3
      token: sample-token
    network_endpoint_override: https://neutron.example.com
    block_storage_interface: internal
    block_storage_region_name: RegionTwo
