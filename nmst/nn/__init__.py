"""Network layers with hand-written gradients. They see arrays only."""
