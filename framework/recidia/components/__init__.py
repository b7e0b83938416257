"""What encoders, models, metrics and explainers are made of. `recidia.api` exports the public part."""
