"""Fit, score, save and predict on the Wisconsin breast cancer table that scikit-learn bundles."""

import tempfile
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import hornbeam

table = load_breast_cancer()
diagnoses = table.target_names[table.target]
X, X_new, y, y_new = train_test_split(table.data, diagnoses, stratify=diagnoses, random_state=0)

model = hornbeam.GradientBoostingClassifier().fit(X, y)
print(f"Fitted {model.n_estimators_} rounds on {len(X)} rows.")
guess = max((y_new == name).mean() for name in model.classes_)
print(f"Accuracy on {len(X_new)} new rows: {model.score(X_new, y_new):.1%}", end=" ")
print(f"(a constant guess gets {guess:.1%}).")
strongest = model.feature_importances_.argsort()[::-1][:3]
print("Strongest columns:", ", ".join(table.feature_names[strongest]))

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "cancer.hornbeam")
    model.save(path)
    print(f"Saved in {path.stat().st_size / 1000:.0f} kB, and loaded again:")
    model = hornbeam.load(path)

rows = X_new[:5]
for truth, predicted, chances in zip(
    y_new, model.predict(rows), model.predict_proba(rows), strict=False
):
    print(f"  {predicted:9} with probability {chances.max():.3f}; really {truth}")
