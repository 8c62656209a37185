"""Training and scoring the two ResNeXts, DCA and the SVM."""
