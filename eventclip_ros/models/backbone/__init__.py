"""An open_clip model, and its image tower as a plain ViT."""
