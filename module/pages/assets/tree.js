/* The tree's page: a view to turn, a stack of slices, and links that take both to one place.
 * Positions are LPS millimetres. */
(() => {
  "use strict";
  const byId = (id) => document.getElementById(id);
  const all = (selector) => Array.from(document.querySelectorAll(selector));
  const numbers = (text) => text.split(" ").map(Number);
  const vector = (text) => new THREE.Vector3(...numbers(text));
  const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer;

  function setCurrent(elements, current) {
    for (const element of elements) {
      if (element === current) element.setAttribute("aria-current", "true");
      else element.removeAttribute("aria-current");
    }
  }

  function meshOf(key) {
    const geometry = new THREE.BufferGeometry();
    const points = new Float32Array(bytes(key.dataset.points));
    geometry.setAttribute("position", new THREE.BufferAttribute(points, 3));
    geometry.setIndex(new THREE.BufferAttribute(new Uint32Array(bytes(key.dataset.triangles)), 1));
    geometry.computeVertexNormals();
    const glass = key.classList.contains("liver");
    const color = getComputedStyle(key).color;
    const options = { color, transparent: glass, opacity: glass ? 0.22 : 1, depthWrite: !glass };
    return new THREE.Mesh(geometry, new THREE.MeshPhongMaterial(options));
  }

  /* Letters that turn with the patient, in a corner. Returns what moves them. */
  function addCompass(space, camera) {
    const ways = { L: "1 0 0", R: "-1 0 0", P: "0 1 0", A: "0 -1 0", S: "0 0 1", I: "0 0 -1" };
    const letters = Object.keys(ways).map((name) => {
      const letter = space.appendChild(document.createElement("b"));
      letter.textContent = name;
      return letter;
    });
    return () => {
      for (const letter of letters) {
        const way = vector(ways[letter.textContent]).transformDirection(camera.matrixWorldInverse);
        letter.style.left = `${48 + 32 * way.x}px`;
        letter.style.top = `${48 - 32 * way.y}px`;
        letter.hidden = way.z < -0.8;
      }
    };
  }

  /* Null where the browser has no WebGL, as on many remote desktops. */
  function startSpace(space) {
    const canvas = document.createElement("canvas");
    const context = canvas.getContext("webgl", { antialias: true });
    if (!context) {
      space.appendChild(document.createElement("p")).textContent =
        "This browser cannot draw in 3D. The slices and the findings still work.";
      return null;
    }
    space.appendChild(canvas);
    const renderer = new THREE.WebGLRenderer({ canvas, context });
    renderer.setClearColor(0x171a1f);
    const scene = new THREE.Scene();
    const camera = new THREE.OrthographicCamera();
    camera.up.set(0, 0, 1);
    const lamp = new THREE.DirectionalLight(0xffffff, 0.75);
    lamp.position.set(-0.3, 0.5, 1);
    camera.add(lamp, lamp.target);
    scene.add(camera, new THREE.AmbientLight(0xffffff, 0.35));
    const turnCompass = addCompass(space, camera);
    const draw = () => {
      renderer.render(scene, camera);
      turnCompass();
    };

    const box = new THREE.Box3();
    for (const key of all(".key")) {
      const mesh = meshOf(key);
      scene.add(mesh);
      box.expandByObject(mesh);
      const checkbox = key.querySelector("input");
      mesh.visible = checkbox.checked;
      checkbox.addEventListener("change", () => {
        mesh.visible = checkbox.checked;
        draw();
      });
    }
    const whole = box.isEmpty() ? new THREE.Sphere(undefined, 100) : box.getBoundingSphere(new THREE.Sphere());
    const reach = 0.85 * whole.radius;
    Object.assign(camera, { left: -reach, right: reach, top: reach, bottom: -reach, near: 0 });
    camera.far = 8 * whole.radius;

    const corners = new THREE.BufferAttribute(new Float32Array(12), 3);
    const frame = new THREE.LineLoop(
      new THREE.BufferGeometry().setAttribute("position", corners),
      new THREE.LineBasicMaterial({ color: 0x8a93a3 }),
    );
    frame.frustumCulled = false;
    const ring = new THREE.Mesh(
      new THREE.RingGeometry(8, 8.8, 48),
      new THREE.MeshBasicMaterial({ depthTest: false, transparent: true }),
    );
    ring.visible = false;
    scene.add(frame, ring);

    const controls = new THREE.OrbitControls(camera, canvas);
    controls.screenSpacePanning = true;
    controls.addEventListener("change", () => {
      ring.quaternion.copy(camera.quaternion);
      draw();
    });
    function lookFrom(direction) {
      camera.zoom = 1;
      camera.updateProjectionMatrix();
      controls.target.copy(whole.center);
      camera.position.copy(whole.center).addScaledVector(direction, 4 * whole.radius);
      controls.update();
      draw();
    }
    for (const button of all("[data-from]"))
      button.addEventListener("click", () => lookFrom(vector(button.dataset.from)));
    new ResizeObserver(() => {
      renderer.setPixelRatio(devicePixelRatio);
      renderer.setSize(space.clientWidth, space.clientHeight, false);
      draw();
    }).observe(space);
    lookFrom(vector("0 -1 0"));

    return {
      showFrame(text) {
        corners.copyArray(numbers(text)).needsUpdate = true;
        draw();
      },
      ring(place) {
        ring.position.copy(place);
        ring.visible = true;
      },
      centreOn(place) {
        camera.position.add(place).sub(controls.target);
        controls.target.copy(place);
        controls.update();
      },
    };
  }

  const view = startSpace(byId("space"));
  const slices = all("#slices > div");
  const [stack, slider, estimates] = ["slices", "slider", "estimates"].map(byId);
  const offered = () => slices.filter((slice) => estimates.checked || slice.className === "real");
  let current;

  function show(slice) {
    current = slice;
    setCurrent(slices, slice);
    slider.max = offered().length - 1;
    slider.value = offered().indexOf(slice);
    if (view) view.showFrame(slice.dataset.frame);
  }

  function step(by) {
    show(offered()[offered().indexOf(current) + by] || current);
  }

  function mark(link) {
    const slice = byId(link.hash.slice(1));
    setCurrent(all("a[data-at]"), link);
    setCurrent(all("#slices g"), byId(link.dataset.ring));
    if (view) view.ring(vector(link.dataset.at));
    estimates.checked ||= slice.className !== "real";
    show(slice);
  }

  slider.addEventListener("input", () => show(offered()[slider.value]));
  estimates.addEventListener("change", () => {
    const before = slices.slice(0, slices.indexOf(current) + 1);
    show(offered().filter((slice) => before.includes(slice)).pop() || offered()[0]);
  });
  stack.addEventListener("wheel", (event) => {
    event.preventDefault();
    step(Math.sign(event.deltaY));
  });
  stack.addEventListener("click", (event) => {
    const box = stack.getBoundingClientRect();
    stack.style.setProperty("--across", `${(100 * (event.clientX - box.x)) / box.width - 50}%`);
    stack.style.setProperty("--down", `${(100 * (event.clientY - box.y)) / box.height - 50}%`);
    stack.classList.toggle("enlarged");
  });
  for (const link of all("a[data-at]"))
    link.addEventListener("click", (event) => {
      event.preventDefault();
      if (view) view.centreOn(vector(link.dataset.at));
      stack.classList.remove("enlarged");
      mark(link);
      stack.scrollIntoView({ block: "nearest" });
    });
  stack.classList.add("live");
  estimates.checked = slices.every((slice) => slice.className !== "real");
  estimates.parentNode.hidden = estimates.checked || offered().length === slices.length;
  const [gravest] = all(".findings a");
  if (gravest) mark(gravest);
  else show(offered()[offered().length >> 1]);
})();
