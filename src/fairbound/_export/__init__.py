"""A model as one SQL query or as an ONNX graph.

``columns`` says how each raw column is read and ``splits`` lays out the trees. ``sql`` and ``graph`` write those in
their own language, and ``checking`` runs what they wrote beside the model.
"""
