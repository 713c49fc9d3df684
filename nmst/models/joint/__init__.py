"""The default parser: an MST parser and tagger over a BiLSTM, reading FORM alone."""
