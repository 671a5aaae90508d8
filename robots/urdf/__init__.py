"""The URDF reader: `document` loads the XML, `elements` reads its parts, `tree` connects them, `checks` judges them."""
