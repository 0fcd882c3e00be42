"""The pages that change settings. Their rows come from the manifests."""
