add_plugin(csv esqlake_text)
