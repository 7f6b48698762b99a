"""The ten TCGA cohorts of Rappoport and Shamir (2018), which are downloaded on request."""
