"""M3Seg in torch: any pretrained encoder, and the paper's segment encoder."""
