"""A model as one SQL query or as an ONNX graph.

``columns`` says how each raw column is read and ``terms`` lays out the score. ``sql`` and ``graph`` write those in
their own language, and ``checking`` runs what they wrote beside the model.
"""
